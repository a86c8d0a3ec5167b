"""The words source: the labels whose texts have the row's words, or words like them."""
