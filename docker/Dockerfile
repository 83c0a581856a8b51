# Build from the repository's root: docker build -f docker/Dockerfile -t streamproc .
# For an NVIDIA GPU, add --build-arg TORCH_BACKEND=cu130. Torch brings its own CUDA libraries.

FROM python:3.11-slim-bookworm AS build
ARG TORCH_BACKEND=cpu
ENV VIRTUAL_ENV=/opt/venv UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /src

# The dependencies get a layer of their own, which a change to the code leaves cached.
COPY pyproject.toml constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt uv \
 && uv venv "$VIRTUAL_ENV" \
 && uv pip install --torch-backend "$TORCH_BACKEND" --constraint constraints.txt --requirement pyproject.toml
COPY . .
RUN uv pip install --no-deps .

FROM python:3.11-slim-bookworm
# LightGBM needs OpenMP.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends libgomp1 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /data streamproc \
 && install --directory --owner streamproc --group streamproc /data
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/data/cache \
    STREAMPROC_DATA_DIR=/data/state
USER 10001:10001
WORKDIR /data
VOLUME /data
CMD ["faust", "-A", "streamproc", "worker"]
