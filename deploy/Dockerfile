# Build from the top of the repository: docker build -f deploy/Dockerfile -t mailstore .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY cql cql
COPY mailstore mailstore
RUN python -m venv /opt/mailstore \
    && /opt/mailstore/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
# readpst, with which `mailstore import` reads Outlook's files.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends pst-utils \
    && rm -r /var/lib/apt/lists
COPY --from=build /opt/mailstore /opt/mailstore
RUN useradd --uid 10001 --user-group mailstore \
    && install -d -o mailstore -g mailstore -m 700 /var/lib/mailstore
USER 10001:10001
# All of the container's addresses: what the world reaches is decided by the ports that are published.
ENV PATH=/opt/mailstore/bin:$PATH \
    MAILSTORE_HOST=0.0.0.0 \
    MAILSTORE_STORE=/var/lib/mailstore
# Large mail is spooled in /var/tmp, which must be on a disk even if the root is read-only.
VOLUME /var/lib/mailstore /var/tmp
EXPOSE 8080
ENTRYPOINT ["mailstore"]
CMD ["serve"]
