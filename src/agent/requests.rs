//! How much of a resource a pod takes from its node, by kube-scheduler's rules.

use api::Amount;

use super::objects::{Container, Pod, Resources};

/// During a resize in place, a pod has three sizes.
#[derive(Clone, Copy)]
enum Size {
    /// What its spec asks for.
    Desired,
    /// What the kubelet has set aside.
    Allocated,
    /// What it runs with.
    Actual,
}

pub fn request(pod: &Pod, resource: &str) -> Amount {
    if resource == "pods" {
        return Amount::from_nanos(1_000_000_000);
    }
    let overhead = pod.spec.overhead.of(resource);
    let status = &pod.status;
    // A resize that can never happen reserves nothing.
    let infeasible = status.conditions.iter().any(|c| c.kind == "PodResizePending" && c.reason == "Infeasible");

    let needed = match pod.spec.resources.requests.get(resource).filter(|_| can_be_set_for_a_pod(resource)) {
        // The pod-level sizes in the status include the overhead.
        Some(desired) => match status.allocated_resources.get(resource).max(status.resources.requests.get(resource)) {
            Some(held) if infeasible => held.saturating_sub(overhead),
            Some(held) => held.saturating_sub(overhead).max(desired),
            None => desired,
        },
        None => [Size::Desired, Size::Allocated, Size::Actual]
            .map(|size| peak(pod, |container| container_request(pod, container, size, infeasible, resource)))
            .into_iter()
            .fold(Amount::ZERO, Amount::max),
    };
    needed.saturating_add(overhead)
}

fn can_be_set_for_a_pod(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory") || resource.starts_with("hugepages-")
}

/// The most that the containers need at one time. Init containers run one by one, beside the sidecars before them.
fn peak(pod: &Pod, request: impl Fn(&Container) -> Amount) -> Amount {
    let (mut sidecars, mut while_starting) = (Amount::ZERO, Amount::ZERO);
    for container in &pod.spec.init_containers {
        let running = sidecars.saturating_add(request(container));
        while_starting = while_starting.max(running);
        if container.restart_policy == "Always" {
            sidecars = running;
        }
    }
    pod.spec.containers.iter().map(request).fold(sidecars, Amount::saturating_add).max(while_starting)
}

/// A size that the status doesn't give is taken to be the one before it.
fn container_request(pod: &Pod, container: &Container, size: Size, infeasible: bool, resource: &str) -> Amount {
    let mut statuses = pod.status.container_statuses.iter().chain(&pod.status.init_container_statuses);
    let status = statuses.find(|status| status.name == container.name);
    let given = |resources: &&Resources| !resources.is_empty();
    let desired = (!infeasible).then_some(&container.resources.requests);
    let allocated = status.map(|status| &status.allocated_resources).filter(given).or(desired);
    let actual = status.map(|status| &status.resources.requests).filter(given).or(allocated);
    let requests = match size {
        Size::Desired => desired,
        Size::Allocated => allocated,
        Size::Actual => actual,
    };
    requests.map_or(Amount::ZERO, |requests| requests.of(resource))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[track_caller]
    fn check(spec: Value, status: Value, resource: &str, expected: &str) {
        let pod = serde_json::from_value(json!({"spec": spec, "status": status})).unwrap();
        assert_eq!(request(&pod, resource).to_string(), expected);
    }

    fn container(name: &str, cpu: &str) -> Value {
        json!({"name": name, "resources": {"requests": {"cpu": cpu}}})
    }

    fn sidecar(name: &str, cpu: &str) -> Value {
        json!({"name": name, "restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}})
    }

    fn running(name: &str, allocated: &str, actual: &str) -> Value {
        json!({"name": name, "allocatedResources": {"cpu": allocated}, "resources": {"requests": {"cpu": actual}}})
    }

    fn pending(reason: &str) -> Value {
        json!([{"type": "PodResizePending", "status": "True", "reason": reason}])
    }

    #[test]
    fn containers_and_overhead_add_up() {
        let spec =
            json!({"containers": [container("a", "100m"), container("b", "2"), {}], "overhead": {"cpu": "250m"}});
        check(spec.clone(), json!({}), "cpu", "2350m");
        check(spec.clone(), json!({}), "memory", "0");
        check(spec, json!({}), "pods", "1");
    }

    #[test]
    fn an_init_container_runs_beside_only_the_sidecars_before_it() {
        for (init, expected) in [
            (json!([container("i", "1"), container("j", "1")]), "2"),
            (json!([container("i", "5"), container("j", "3")]), "5"),
            (json!([sidecar("s", "1"), sidecar("t", "4")]), "7"),
            (json!([sidecar("s", "1"), container("i", "5")]), "6"),
            (json!([container("i", "5"), sidecar("s", "1")]), "5"),
        ] {
            check(json!({"containers": [container("a", "2")], "initContainers": init}), json!({}), "cpu", expected);
        }
    }

    #[test]
    fn pod_level_requests_replace_the_containers_one_resource_at_a_time() {
        let spec = json!({
            "resources": {"requests": {"cpu": "4", "hugepages-2Mi": "8Mi", "nvidia.com/gpu": "9"}},
            "containers": [{"resources": {"requests": {"cpu": "1", "memory": "1Gi", "nvidia.com/gpu": "2"}}}],
            "overhead": {"cpu": "1"},
        });
        for (resource, expected) in [("cpu", "5"), ("memory", "1Gi"), ("hugepages-2Mi", "8Mi"), ("nvidia.com/gpu", "2")]
        {
            check(spec.clone(), json!({}), resource, expected);
        }
        check(spec.clone(), json!({"allocatedResources": {"cpu": "7"}}), "cpu", "7");
        check(spec.clone(), json!({"resources": {"requests": {"cpu": "3"}}}), "cpu", "5");
        check(spec, json!({"allocatedResources": {"cpu": "3"}, "conditions": pending("Infeasible")}), "cpu", "3");
    }

    #[test]
    fn a_resize_counts_the_largest_size_that_can_happen() {
        for (desired, allocated, actual, conditions, expected) in [
            ("1", "1", "3", json!([]), "3"),
            ("1", "4", "3", json!([]), "4"),
            ("8", "2", "2", pending("Deferred"), "8"),
            ("800", "2", "3", pending("Infeasible"), "3"),
        ] {
            let statuses = [running("a", allocated, actual)];
            let status = json!({"containerStatuses": statuses, "conditions": conditions});
            check(json!({"containers": [container("a", desired)]}), status, "cpu", expected);
            let status = json!({"initContainerStatuses": statuses, "conditions": conditions});
            check(json!({"initContainers": [sidecar("a", desired)]}), status, "cpu", expected);
        }
    }

    #[test]
    fn moving_cpu_between_containers_takes_no_more() {
        let spec = json!({"containers": [container("a", "1"), container("b", "3")]});
        check(spec, json!({"containerStatuses": [running("b", "1", "1"), running("a", "3", "3")]}), "cpu", "4");
    }

    #[test]
    fn an_impossible_amount_counts_as_zero() {
        let spec = json!({"containers": [container("a", "much"), container("b", "-4"), container("c", "1")]});
        check(spec, json!({"allocatedResources": null}), "cpu", "1");
    }
}
