from django.contrib.auth.hashers import PBKDF2PasswordHasher


class QuickHasher(PBKDF2PasswordHasher):
    """The real algorithm, so that a `loadbay serve` subprocess accepts a user made by a test."""

    iterations = 1
