# A headless engine. This file is linted, but no image has been built from it.
#   docker build -t vision-engine .
#   docker run --rm --shm-size 512m --user "$(id -u)" -v "$PWD:/data" vision-engine run basketball -i shot.mp4
FROM python:3.11-slim-bookworm

WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY configs configs
COPY engine engine
COPY nodes nodes

# OpenCV's build with windows needs libGL, so its headless build takes over. constraints.txt pins every version.
RUN pip install --no-cache-dir --only-binary :all: -c constraints.txt . \
    && pip uninstall -y opencv-python \
    && pip install --no-cache-dir --only-binary :all: -c constraints.txt opencv-python-headless \
    && install -d -m 1777 /cache

# Compiled loops and fetched models. Mount a volume here, or every container makes them anew.
ENV HOME=/cache NUMBA_CACHE_DIR=/cache/numba
VOLUME /cache

USER 1000
WORKDIR /data
ENTRYPOINT ["engine"]
CMD ["--help"]
