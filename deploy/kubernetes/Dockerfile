# From the project's root: docker build --file deploy/kubernetes/Dockerfile --tag voronoid-ray .
# Ray has no build for Python 3.15.
FROM python:3.14-slim-trixie
# KubeRay's probes call wget, and ask Ray's agents, which come with ray[default].
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/usr/src/voronoid cd /usr/src/voronoid \
    && pip install --no-cache-dir --constraint constraints.txt '.[ray,postgres]' 'ray[default]'
RUN useradd --uid 10001 --user-group --create-home voronoid
USER 10001:10001
ENV NUMBA_CACHE_DIR=/home/voronoid/kernels
