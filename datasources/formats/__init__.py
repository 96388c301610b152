"""The file formats that data sources read, each a registered type of data."""
