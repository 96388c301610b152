from django.db import models


class LoginAttempt(models.Model):
    """A try that has not succeeded. The name is a digest, since people type passwords there by mistake."""

    name = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()
