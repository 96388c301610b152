"""The Operation source, which feeds what one connector has made to another Process."""
