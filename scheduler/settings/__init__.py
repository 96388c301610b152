"""The settings of the installation, and of each client and organization."""
