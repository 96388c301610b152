"""The Import wizard: from a dropped file to a dataset, by way of an ordinary connector."""
