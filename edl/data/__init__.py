"""Items on their way through the engine, and the types of data that they are read from."""
