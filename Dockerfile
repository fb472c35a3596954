# `cargo xtask image` makes the same image without Docker.
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# Only the final link is static: procedural macros cannot be.
RUN cargo rustc --release --locked --bin placewright -- -C target-feature=+crt-static \
 && install -D target/release/placewright /image/placewright \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && ln -s placewright /image/placement

FROM scratch
LABEL org.opencontainers.image.title="Placewright" \
      org.opencontainers.image.description="A multi-cluster placement controller for the Open Cluster Management API" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /image/ /
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
# No ENTRYPOINT: OCM's operator passes "/placement controller" as arguments and sets no command.
CMD ["/placewright", "--help"]
