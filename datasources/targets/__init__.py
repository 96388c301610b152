"""Loading tables that Loadbay did not make: those of Django models, and those in other databases."""
