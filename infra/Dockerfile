# For every service of compose.yaml but the database. Build it from the repository's root.
FROM rust:1-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends git git-lfs openssh-client openssl python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && rustup component add rustfmt llvm-tools

# Further packages. This image has no CUDA Toolkit, so a GPU worker needs cupy-cuda12x[ctk] or cupy-cuda13x[ctk].
ARG PACKAGES=""
COPY pyproject.toml README.md constraints.txt /opt/stretto/
COPY src /opt/stretto/src
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --constraint /opt/stretto/constraints.txt /opt/stretto ${PACKAGES}
COPY infra /opt/stretto/infra

# Workers run the repositories' code, so not as root.
RUN useradd --create-home stretto && install --directory --owner stretto /var/lib/stretto /var/lib/stretto-tls
USER stretto
ENV PATH=/opt/venv/bin:/opt/stretto/infra:$PATH \
    STRETTO_HOME=/var/lib/stretto \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false
