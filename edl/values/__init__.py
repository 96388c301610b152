"""Reading typed values exactly from the text that people write."""
