"""SQL scalar expressions over an item's fields. They can name nothing else, and are exact on decimals."""
