"""From rows as they were read to the matrices that training starts from."""
