"""A suite is a function that takes the Bench and yields Figures. They run in this order."""

SUITES = {
    "load": "loading:headline",
    "load-more": "loading:more",
    "peers": "loading:slow_peers",
    "engine": "engine:suite",
    "formats": "formats:against_peers",
    "formats-more": "formats:without_peers",
    "workbooks": "workbooks:suite",
    "push": "push:suite",
    "connector": "connector:suite",
    "scheduler": "scheduler:suite",
    "streams": "streams:suite",
    "safety": "safety:suite",
    "admin": "admin:suite",
    "sizing": "sizing:suite",
    "wide": "wide:suite",
    "bmecat-memory": "formats:bmecat_memory",
    "huge": "loading:huge",
    "wide-requests": "wide:requests",
    "wide-large": "wide:large",
}
ONLY_BY_NAME = ("wide-large",)
