"""An app that only the tests install, for their processors and models."""
