# Publishes a release from a tag such as v0.2.0. It is linted, but has never been run.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the version of the crate and the charts
        run: |
          version=${GITHUB_REF_NAME#v}
          grep --line-regexp --fixed-strings "version = \"$version\"" Cargo.toml
          for chart in charts/*/Chart.yaml; do
            test "$(yq .version "$chart") $(yq .appVersion "$chart")" = "$version $version"
          done
      - run: rustup update stable && rustup default stable
      - run: cargo test --locked --workspace

  build:
    needs: check
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, os: linux, arch: amd64}
          - {runner: ubuntu-24.04-arm, os: linux, arch: arm64}
          - {runner: macos-15, os: darwin, arch: arm64}
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.os }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      - name: Name the image that `join` installs by default
        run: echo "PLACEWRIGHT_IMAGE_REPOSITORY=ghcr.io/$(tr '[:upper:]' '[:lower:]' <<< "$GITHUB_REPOSITORY")" >> "$GITHUB_ENV"
      - name: Build the static binary and the image, and start that
        if: matrix.os == 'linux'
        run: |
          cargo xtask image --tag "placewright:$PLATFORM" --output "out/image-$PLATFORM.tar"
          docker load --input "out/image-$PLATFORM.tar"
          docker run --rm --read-only "placewright:$PLATFORM" /placement --version
      - name: Build the binary
        if: matrix.os != 'linux'
        run: cargo build --release --locked --bin placewright
      - name: Pack it
        run: |
          mkdir -p out
          cp target/release/placewright .
          LC_ALL=C grep --quiet --fixed-strings "$PLACEWRIGHT_IMAGE_REPOSITORY" placewright
          tar czf "out/placewright-$PLATFORM.tar.gz" placewright LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.PLATFORM }}
          path: out/

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: out
          merge-multiple: true
      - name: Log in
        run: |
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
      - name: Push the images
        run: |
          image=$IMAGE:${GITHUB_REF_NAME#v}
          for arch in amd64 arm64; do
            docker load --input "out/image-linux-$arch.tar"
            docker tag "placewright:linux-$arch" "$image-$arch"
            docker push "$image-$arch"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Push the charts
        run: |
          for chart in placewright placewright-agent; do
            yq --inplace '.image.repository = strenv(IMAGE)' "charts/$chart/values.yaml"
            helm package "charts/$chart" --destination out
            helm push "out/$chart-${GITHUB_REF_NAME#v}.tgz" "oci://$IMAGE/charts"
          done
      - name: Create the release
        run: |
          .github/krew-manifest.sh "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" out > out/placement.yaml
          cd out
          sha256sum ./*.tar.gz ./*.tgz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz ./*.tgz placement.yaml SHA256SUMS
