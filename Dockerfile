FROM debian:bookworm-slim

WORKDIR /src
COPY scripts/setup.sh scripts/
RUN scripts/setup.sh run system && rm -rf /var/lib/apt/lists/*
COPY . .
RUN VENV=/opt/shadefuzz EDITABLE= PIP_NO_CACHE_DIR=1 scripts/setup.sh run python \
    && useradd --create-home --uid 10001 shadefuzz

ENV PATH=/opt/shadefuzz/bin:$PATH
USER shadefuzz
WORKDIR /home/shadefuzz
ENTRYPOINT ["shadefuzz"]
