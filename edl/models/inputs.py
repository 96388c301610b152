from django.db import models


class InputChunk(models.Model):
    """A piece of an input that is stored in the database. Pieces keep memory flat."""

    reference = models.CharField(max_length=64, db_index=True)
    stored_at = models.DateTimeField(auto_now_add=True)
    data = models.BinaryField()
