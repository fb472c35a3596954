#!/usr/bin/env bash
# Prints the krew manifest of `kubectl placement`, for the archives placewright-OS-ARCH.tar.gz in a folder.
set -euo pipefail
usage='usage: krew-manifest.sh REPOSITORY_URL TAG FOLDER'
repository=${1:?$usage} tag=${2:?$usage} folder=${3:?$usage}

cat <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: placement
spec:
  version: $tag
  homepage: $repository
  shortDescription: Plan and explain multi-cluster placements
  description: Shows which clusters a Placement selects and why, and what an edit would move.
  platforms:
END
for archive in "$folder"/placewright-*.tar.gz; do
  IFS=-. read -r _ os arch _ <<<"${archive##*/}"
  sum=$(sha256sum <"$archive")
  cat <<END
    - selector:
        matchLabels: {os: $os, arch: $arch}
      uri: $repository/releases/download/$tag/${archive##*/}
      sha256: "${sum%% *}"
      bin: placewright
END
done
