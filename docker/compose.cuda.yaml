# Gives the workers an NVIDIA GPU.
#   docker compose -f docker/compose.yaml -f docker/compose.cuda.yaml up --build

services:
  worker:
    build:
      args:
        TORCH_BACKEND: cu130
    environment:
      STREAMPROC_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
