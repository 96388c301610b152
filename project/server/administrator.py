"""The first user of a new installation."""

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils.crypto import get_random_string

USERNAME = "admin"


def create_administrator() -> str | None:
    """Return the new administrator's password, or None if there already is one."""
    if User.objects.filter(is_superuser=True).exists():
        return None
    password = get_random_string(20)
    try:
        with transaction.atomic():
            User.objects.create_superuser(USERNAME, password=password)
    except IntegrityError:  # Another server started at the same moment, or the name is taken.
        return None
    return password
