"""What a model is: the file, the arrays of its forest, text features and labels."""
