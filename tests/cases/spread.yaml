case: picks go round the domains, and zones nest in regions
clusters:
  a: {copies: 2, labels: {region: east, zone: one}}
  b: {labels: {region: east, zone: two}}
  c: {copies: 2, labels: {region: west, zone: one}}
  d: {labels: {region: west, zone: two}}
placements:
  p: {numberOfClusters: 2, spreadPolicy: {spreadConstraints: [{topologyKey: region, topologyKeyType: Label}, {topologyKey: zone, topologyKeyType: Label}]}}
expect: {p: a1 c1}
then:
- {placements: {p: {numberOfClusters: 4}}, expect: {p: a1 b c1 d}}
---
case: with ScheduleAnyway a cluster without the key comes last, and nothing is left out
clusters: {a: {}, b: {copies: 2, claims: [cloud=aws]}}
placements:
  p: {numberOfClusters: 2, spreadPolicy: {spreadConstraints: [{topologyKey: cloud, topologyKeyType: Claim}]}}
expect: {p: b1 b2}
then:
- {placements: {p: {numberOfClusters: 3}}, expect: {p: a b1 b2}}
---
case: Spread is worth 400 by default, and nothing in mode Exact unless it is listed
clusters: {a: {copies: 2, labels: {zone: one}, scores: {free: 100}}, b: {labels: {zone: two}, scores: {free: -99}}}
placements:
  p:
    numberOfClusters: 2
    spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label}]}
    prioritizerPolicy: {configurations: [{scoreCoordinate: &free {type: AddOn, addOn: {resourceName: load, scoreName: free}}, weight: 2}]}
expect: {p: a1 b}
then:
- {placements: {p: {prioritizerPolicy: {configurations: [{scoreCoordinate: *free, weight: 3}]}}}, expect: {p: a1 a2}}
- {placements: {p: {prioritizerPolicy: {mode: Exact, configurations: [scoreCoordinate: *free]}}}, expect: {p: a1 a2}}
- {placements: {p: {prioritizerPolicy: {configurations: [scoreCoordinate: *free, scoreCoordinate: {builtIn: Spread}]}}}, expect: {p: a1 b}}
---
case: DoNotSchedule stops short, and a cluster without the key is ineligible
clusters: {a: {copies: 4, labels: {zone: one}}, b: {labels: {zone: two}}, c: {}}
placements:
  p: {numberOfClusters: 5, spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}}
expect:
  p: {decision: a1 a2 b, message: "3 of 5 selected from 6 candidates: 1 lacks the label zone, 2 would exceed maxSkew"}
then:
- placements: {p: {numberOfClusters: null, spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule, maxSkew: 2}]}}}
  expect: {p: a1 a2 a3 b}
- clusters: {b: {taints: [drain:NoSelect]}}  # a domain without an eligible cluster holds no one back
  expect: {p: a1 a2 a3 a4}
---
case: a shrinking zone removes nothing from the others
clusters: {a: {copies: 3, labels: {zone: one}}, b: {copies: 3, labels: {zone: two}}}
placements:
  p: {spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}}
then:
- {clusters: {a: {copies: 4}, b: {copies: 1}}, after: 5, expect: {p: a1 a2 a3 b1}}
- {placements: {p: {annotations: {placewright/rebalance: "1"}}}, expect: {p: a1 a2 b1}}
---
case: skew is measured only between zones of one region
clusters:
  a: {copies: 3, labels: {region: east, zone: one}}
  b: {copies: 3, labels: {region: west, zone: one}}
  c: {labels: {region: west, zone: two}}
placements:
  p: {spreadPolicy: {spreadConstraints: [{topologyKey: region, topologyKeyType: Label}, {topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}}
expect: {p: a1 a2 a3 b1 b2 c}
---
case: a new zone draws a cluster from a crowded one, unless the placement is sticky
clusters: {a: {copies: 2, labels: {zone: one}}}
placements:
  p: {numberOfClusters: 2, spreadPolicy: &zones {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label}]}}
  sticky: {numberOfClusters: 2, spreadPolicy: *zones, sticky: true}
then:
- {clusters: {b: {labels: {zone: two}}}, expect: {p: a1 b, sticky: a1 a2}}
---
case: an eligible cluster counts for skew even in a tier that is not taken
clusters: {a: {copies: 3, labels: {zone: one, site: main}}, b: {labels: {zone: two}}}
placements:
  p:
    preferences: [labelSelector: {matchLabels: {site: main}}]
    spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}
expect: {p: a1}
then:
- {clusters: {b: null}, expect: {p: a1 a2 a3}}
---
case: a rebalance gives up no cluster for the sake of a zone whose only cluster is unwell
clusters: {a: {copies: 2, labels: {zone: one}}}
placements:
  p: {numberOfClusters: 2, spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}}
then:
- clusters: {b: {labels: {zone: two}, accepted: false}}
  placements: {p: {annotations: {placewright/rebalance: "1"}}}
  expect: {p: a1 a2}
