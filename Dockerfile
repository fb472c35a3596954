FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# An explicit --target keeps crt-static away from procedural macros, which cannot be linked statically.
RUN target="$(rustc --print host-tuple)" \
 && RUSTFLAGS="-C target-feature=+crt-static" cargo build --release --locked --bin placewright --target "$target" \
 && install -D "target/$target/release/placewright" /image/placewright \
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
