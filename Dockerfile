FROM debian:trixie-slim

WORKDIR /src
COPY scripts/setup.sh scripts/
# NVIDIA's driver, which the container runtime brings in, does not load without libEGL and libXext.
RUN scripts/setup.sh run system \
    && apt-get install -y -qq --no-install-recommends libegl1 libxext6 >/dev/null \
    && rm -rf /var/lib/apt/lists/*
COPY . .
RUN VENV=/opt/shadefuzz EDITABLE= EXTRAS=wgpu PIP_NO_CACHE_DIR=1 scripts/setup.sh run python \
    && useradd --create-home --uid 10001 shadefuzz

ENV PATH=/opt/shadefuzz/bin:$PATH
USER shadefuzz
WORKDIR /home/shadefuzz
ENTRYPOINT ["shadefuzz"]
