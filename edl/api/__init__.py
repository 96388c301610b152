"""The REST API. An app adds calls with `base.ApiView`, `routes.route` and its AppConfig's `api_urls`."""
