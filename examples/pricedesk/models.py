from django.db import models


class Price(models.Model):
    organization = models.ForeignKey("edl.Organization", models.PROTECT, related_name="+")
    sku = models.TextField()
    cents = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organization", "sku"], name="price_unique")]
