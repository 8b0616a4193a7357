# From the project's root: docker build --file deploy/Dockerfile --tag voronoid .
FROM python:3.15-slim-trixie AS build
WORKDIR /usr/src/voronoid
COPY . .
RUN python -m venv --without-pip /opt/voronoid \
    && python -m pip --python /opt/voronoid/bin/python install --no-cache-dir --constraint constraints.txt . \
    && install -m 644 deploy/credentials.py /opt/voronoid

FROM python:3.15-slim-trixie
COPY --from=build /opt/voronoid /opt/voronoid
RUN useradd --uid 10001 --user-group --no-create-home voronoid
# A new volume takes its owner from the folder that it is mounted on.
RUN install -d -o voronoid -g voronoid /var/lib/voronoid /var/cache/voronoid \
    /run/voronoid/server /run/voronoid/prometheus /run/voronoid/grafana /run/voronoid/demo
USER 10001:10001
ENV PATH=/opt/voronoid/bin:$PATH
ENV XDG_DATA_HOME=/var/lib
# Kernels are compiled for the CPU that runs them, so their cache belongs in a volume and not in the image.
ENV NUMBA_CACHE_DIR=/var/cache/voronoid
VOLUME ["/var/lib/voronoid", "/var/cache/voronoid"]
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m \
    CMD ["python", "-c", "import http.client, sys; c = http.client.HTTPConnection('127.0.0.1:9464'); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
# The server refuses these addresses until it has VORONOID_TOKEN or --tokens.
ENTRYPOINT ["voronoid", "serve", "--listen", "0.0.0.0:50051", "--http", "0.0.0.0:9464"]
