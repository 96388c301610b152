"""Loadbay imports this module of every installed app."""

from pricedesk import archive, fixed_width, journal, prices, suppliers
