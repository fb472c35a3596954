#!/usr/bin/env bash
# Grants one cluster's agent its rights on the hub, and prints a kubeconfig for it. See docs/agent.md.
set -euo pipefail

fail() {
  echo "error: $1" >&2
  echo "usage: credentials.sh [--report-status] [--renew-token] [--context HUB] [--server URL] [--duration 8760h] CLUSTER" >&2
  exit 2
}

manifests=(score-rights.yaml) context='' server='' duration=8760h cluster=''
while (($#)); do
  case $1 in
    --report-status) manifests+=(status-rights.yaml) ;;
    --renew-token) manifests+=(token-rights.yaml) ;;
    --context | --server | --duration)
      (($# > 1)) || fail "$1 needs a value"
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    -*) fail "unknown option $(printf %q "$1")" ;;
    *)
      [[ -z $cluster ]] || fail "name only one cluster"
      cluster=$1
      ;;
  esac
  shift
done
LC_ALL=C
[[ $cluster =~ ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$ ]] ||
  fail "CLUSTER must be 1 to 63 lower-case letters, digits and inner hyphens"

hub() { kubectl --context="$context" "$@"; }
setting() { hub config view --minify --flatten -o "jsonpath={.clusters[0].cluster.$1}"; }

authority=$(setting certificate-authority-data)
server_name=''
if [[ -z $server ]]; then
  server=$(setting server)
  server_name=$(setting tls-server-name)
fi
[[ $server =~ ^https://[^[:space:]\"\\]+$ ]] || fail "the hub's address must be an https:// URL"

namespace=$(hub get namespace "$cluster" --ignore-not-found -o name)
[[ -n $namespace ]] || hub create namespace "$cluster" >&2
for manifest in "${manifests[@]}"; do
  sed "s/CLUSTER/$cluster/" "$(dirname "$0")/$manifest" | hub apply -f - >&2
done
token=$(hub --namespace "$cluster" create token placewright-agent --duration "$duration")

cat <<END
apiVersion: v1
kind: Config
current-context: hub
contexts:
  - name: hub
    context: {cluster: hub, user: agent}
users:
  - name: agent
    user: {token: "$token"}
clusters:
  - name: hub
    cluster:
      server: "$server"
END
[[ -z $authority ]] || echo "      certificate-authority-data: $authority"
[[ -z $server_name ]] || echo "      tls-server-name: \"$server_name\""
