# From the top of the repository: docker build -f deploy/Dockerfile -t IMAGE .
FROM debian:12-slim AS build
WORKDIR /src
COPY hack/setup hack/common.sh hack/
RUN hack/setup build package
COPY . .
RUN make package

# glibc, because the agent loads the NVML library that NVIDIA's runtime mounts.
FROM debian:12-slim
RUN --mount=from=build,source=/src/build,target=/build \
    apt-get update && \
    apt-get install --yes --no-install-recommends /build/slicepack_*.deb && \
    rm -rf /var/lib/apt/lists/*
USER 65532:65532
ENTRYPOINT ["slicepack"]
