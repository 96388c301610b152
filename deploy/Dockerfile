# From the top of the checkout: docker build --file deploy/Dockerfile --tag loadbay .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir "uv~=0.14.0"
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/loadbay uv sync --frozen --no-dev --no-editable --all-extras --compile-bytecode

FROM python:3.11-slim
COPY --from=build /opt/loadbay /opt/loadbay
RUN useradd --system --create-home --home-dir /var/lib/loadbay loadbay
ENV PATH=/opt/loadbay/bin:$PATH LOADBAY_HOME=/var/lib/loadbay PYTHONUNBUFFERED=1
USER loadbay
WORKDIR /var/lib/loadbay
VOLUME /var/lib/loadbay
EXPOSE 8000
CMD ["loadbay", "serve", "--host", "0.0.0.0"]
