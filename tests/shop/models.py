from django.db import models


class Receipt(models.Model):
    """Nothing here is unique, so an item that was written twice shows."""

    request = models.BigIntegerField(db_index=True)
    number = models.BigIntegerField()
