ARG BASE=debian:13-slim

FROM $BASE AS system
# libnss-mdns resolves .local names through the host's Avahi, whose socket compose.yaml mounts.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libnss-mdns libportaudio2 python3 tzdata \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv
COPY . /source
RUN python3 -m venv /opt/earmark && /opt/earmark/bin/pip install --prefer-binary '/source[actions,mqtt,plot,web]'

FROM system
COPY --from=build /opt/earmark /opt/earmark
RUN useradd --uid 1000 --home-dir /data earmark && install -d -o earmark -g earmark -m 700 /data
# YAMNet and the control socket go in /data/earmark, where every container that shares the volume finds them.
ENV PATH=/opt/earmark/bin:$PATH \
    EARMARK_CONFIG=/data/config.yaml \
    XDG_DATA_HOME=/data \
    XDG_RUNTIME_DIR=/data \
    XDG_CACHE_HOME=/data/cache \
    NUMBA_CACHE_DIR=/data/cache/numba
USER 1000
WORKDIR /data
VOLUME /data
HEALTHCHECK --start-period=10m CMD ["earmark", "status"]
ENTRYPOINT ["earmark"]
CMD ["run"]
