//! Nodes and Pods as a kubelet and a Deployment leave them, with all the fields that the agent must skip.

use serde_json::{Map, Value, json};

pub const PODS_PER_NODE: usize = 30;
const TIME: &str = "2026-01-31T08:00:00Z";
const DIGEST: &str = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";

pub struct Cluster {
    pub nodes: usize,
    node: String,
    pod: String,
}

impl Cluster {
    pub fn new(nodes: usize) -> Self {
        Self { nodes, node: with_managed_fields(node()), pod: with_managed_fields(pod()) }
    }

    pub fn pods(&self) -> usize {
        self.nodes * PODS_PER_NODE
    }

    pub fn node(&self, number: usize) -> String {
        self.node.replace("<node>", &format!("{number:012x}"))
    }

    pub fn pod(&self, number: usize) -> String {
        let pod = self.pod.replace("<pod>", &format!("{number:012x}"));
        let pod = pod.replace("<node>", &format!("{:012x}", number % self.nodes));
        pod.replace("<cpu>", &format!("{}m", 100 + number % 887))
    }
}

fn node() -> Value {
    let resources = |cpu, memory| {
        json!({
            "cpu": cpu, "memory": memory, "ephemeral-storage": "95491281146", "hugepages-1Gi": "0",
            "hugepages-2Mi": "0", "nvidia.com/gpu": "4", "pods": "110",
        })
    };
    let conditions = ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map(|kind| {
        json!({
            "type": kind, "status": if kind == "Ready" { "True" } else { "False" }, "reason": format!("Kubelet{kind}"),
            "message": "the kubelet is posting its status", "lastHeartbeatTime": TIME, "lastTransitionTime": TIME,
        })
    });
    let image = |n| {
        let name = format!("registry.example.com/team/service-{n}");
        json!({"names": [format!("{name}@sha256:{DIGEST}"), format!("{name}:1.{n}.0")], "sizeBytes": 123_456_789})
    };
    json!({
        "kind": "Node", "apiVersion": "v1",
        "metadata": {
            "name": "node-<node>.north-1.compute.internal", "uid": "5b1c7e0a-3f52-4c1d-9a77-<node>",
            "resourceVersion": "48211930", "creationTimestamp": TIME,
            "labels": labels("node.example.com", 18), "annotations": labels("csi.example.com", 4),
        },
        "spec": {"podCIDR": "10.244.17.0/24", "providerID": "cloud:///north-1a/i-<node>"},
        "status": {
            "capacity": resources("32", "131900844Ki"), "allocatable": resources("31850m", "128901548Ki"),
            "conditions": conditions, "images": (0..50).map(image).collect::<Vec<_>>(),
            "addresses": [{"type": "InternalIP", "address": "10.0.17.4"}, {"type": "Hostname", "address": "<node>"}],
            "nodeInfo": {
                "machineID": DIGEST, "kernelVersion": "6.12.0", "osImage": "Linux", "kubeletVersion": "v1.34.3",
                "containerRuntimeVersion": "containerd://2.1.4", "operatingSystem": "linux", "architecture": "amd64",
            },
        },
    })
}

fn pod() -> Value {
    let requests = json!({"cpu": "<cpu>", "memory": "768Mi"});
    let resources = json!({"requests": requests, "limits": {"memory": "2Gi"}});
    let mounts = json!([{"name": "kube-api-access", "readOnly": true, "mountPath": "/var/run/secrets/kubernetes.io"}]);
    let container = |name: &str| {
        let variable = |n| json!({"name": format!("SETTING_{n}"), "value": "https://service.team.svc:8443"});
        json!({
            "name": name, "image": format!("registry.example.com/team/{name}:1.42.0"), "resources": resources,
            "env": (0..6).map(variable).collect::<Vec<_>>(), "volumeMounts": mounts, "imagePullPolicy": "IfNotPresent",
            "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        })
    };
    let status = |name: &str| {
        json!({
            "name": name, "ready": true, "started": true, "restartCount": 0, "state": {"running": {"startedAt": TIME}},
            "imageID": format!("registry.example.com/team/{name}@sha256:{DIGEST}"), "volumeMounts": mounts,
            "containerID": format!("containerd://{DIGEST}"), "allocatedResources": requests, "resources": resources,
        })
    };
    let conditions = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
        .map(|kind| json!({"type": kind, "status": "True", "lastProbeTime": null, "lastTransitionTime": TIME}));
    let tolerations = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"]
        .map(|key| json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}));
    json!({
        "kind": "Pod", "apiVersion": "v1",
        "metadata": {
            "name": "checkout-7d9c6b5f4-<pod>", "namespace": "team", "uid": "c4e1a9d2-77b0-4e3a-8f15-<pod>",
            "resourceVersion": "48211931", "creationTimestamp": TIME,
            "labels": labels("app.example.com", 6), "annotations": labels("mesh.example.com", 3),
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "checkout-7d9c6b5f4"}],
        },
        "spec": {
            "nodeName": "node-<node>.north-1.compute.internal", "serviceAccountName": "checkout",
            "initContainers": [container("migrate")], "containers": [container("app"), container("proxy")],
            "restartPolicy": "Always", "dnsPolicy": "ClusterFirst", "tolerations": tolerations,
            "volumes": [{"name": "kube-api-access", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}],
        },
        "status": {
            "phase": "Running", "conditions": conditions, "hostIP": "10.0.17.4", "podIP": "10.244.17.23",
            "initContainerStatuses": [status("migrate")], "containerStatuses": [status("app"), status("proxy")],
            "startTime": TIME, "qosClass": "Burstable",
        },
    })
}

fn labels(prefix: &str, count: usize) -> Value {
    (0..count).map(|n| (format!("{prefix}/label-{n}"), json!("a-typical-value"))).collect::<Map<_, _>>().into()
}

fn with_managed_fields(mut object: Value) -> String {
    let entry = json!({"manager": "kubelet", "operation": "Update", "time": TIME, "fieldsV1": field_names(&object)});
    object["metadata"]["managedFields"] = json!([entry]);
    object.to_string()
}

/// Lists of named items are tracked item by item, and other lists as a whole.
fn field_names(value: &Value) -> Value {
    let item = |item: &Value| Some((format!("k:{}", item.get("name").or(item.get("type"))?), field_names(item)));
    Value::Object(match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| (format!("f:{name}"), field_names(field))).collect(),
        Value::Array(items) => items.iter().filter_map(item).collect(),
        _ => Map::new(),
    })
}
