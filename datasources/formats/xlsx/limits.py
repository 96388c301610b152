"""The stated limits of a workbook that have a setting."""

from edl.data.limits import Limit

SHEETS = Limit("LOADBAY_MAX_SHEETS", 1_000, "has more than {} sheets")
#: These two are for .xls, .xlsb and .ods, which are surveyed one entry at a time.
ENTRIES = Limit("LOADBAY_MAX_WORKBOOK_ENTRIES", 10_000_000, "has more than {} binary records or XML elements")
BINARY_MB = Limit("LOADBAY_MAX_BINARY_WORKBOOK_MB", 256, "holds more than {} MB of binary records")
