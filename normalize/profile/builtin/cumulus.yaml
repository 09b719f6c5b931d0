name: cumulus
description: NVIDIA Cumulus Linux 5.13 and later, over gNMI
sources: [gnmi]
extends: openconfig
detect:
  models: [nvidia, cumulus]
  paths:
    - /qos/interfaces/interface/switch-priority
    - /qos/interfaces/interface/state/switch-priority
    - /qos/interfaces/interface/output/queues/queue/state/no-buffer-uc-dropped-pkts
    - /interfaces/interface/phy/fec
    - /wjh
    - "/interfaces/interface[name=swp*]/state/ifindex"
serial: true
min_interval: 1s
releases:
  # 5.13 does not report its release, but it alone keeps PFC counters here.
  - {prefix: "5.13", min_interval: 10s, paths: [/qos/interfaces/interface/state/switch-priority]}
queues:
  # By default group 0 takes every lossy priority, and the only other group in use is the
  # lossless one. NVIDIA does not publish its number.
  groups: {1: 3, 2: 3, 4: 3, 5: 3, 6: 3, 7: 3}
only_ports: 'swp\d+(s\d+)?'
subscriptions:
  - {path: "/interfaces/interface[name=*]/state"}
  - {path: "/interfaces/interface[name=*]/ethernet/state"}
  - {path: "/qos/interfaces/interface[interface-id=*]/output/queues/queue[name=*]/state"}
  # 5.14 and later
  - {path: "/qos/interfaces/interface[interface-id=*]/switch-priority[priority=*]/state", optional: true}
  - {path: "/system/adaptive-routing/state/counters", optional: true}
  - {path: "/system/state", interval: 30s, optional: true}
  - {path: "/lldp/interfaces/interface[name=*]/neighbors", interval: 30s, optional: true}
  - {path: "/components/component[name=*]/transceiver", interval: 60s, optional: true}
  - {path: "/components/component[name=*]/state", interval: 60s, optional: true}
  - path: "/network-instances/network-instance[name=*]/protocols/protocol[identifier=*][name=*]/bgp/neighbors/neighbor[neighbor-address=*]/state/session-state"
    interval: 10s
    optional: true
  # 5.15 and later
  - {path: "/interfaces/interface[name=*]/phy/state", optional: true}
  - {path: "/interfaces/interface[name=*]/phy/fec", optional: true}
  - {path: "/interfaces/interface[name=*]/phy/histograms", optional: true}
  - {path: "/interfaces/interface[name=*]/phy/ber", interval: 30s, optional: true}
  - {path: "/qos/interfaces/interface[interface-id=*]/packet-trimming/state/counters", optional: true}
  # 5.16 and later
  - {path: "/qos/interfaces/interface[interface-id=*]/input/priority-group[pg-id=*]/state/counters", optional: true}
  - {path: "/qos/interfaces/interface[interface-id=*]/input/headroom-buffer[buffer-type=primary]", optional: true}
  # 5.18 and later
  - {path: "/interfaces/interface[name=*]/phy/link-down-information/state", interval: 10s, optional: true}
  - {path: "/wjh/channels/channel[name=*]/aggregate-events", on_change: true, optional: true}
  - {path: "/wjh/channels/channel[name=*]/l1-events", on_change: true, optional: true}
  # Where 5.13 to 5.15 had the same
  - {path: "/qos/interfaces/interface[interface-id=*]/state/switch-priority[priority=*]/counters", optional: true}
  - {path: "/qos/interfaces/interface[interface-id=*]/priority-group[priority_group=*]/state/counters", optional: true}
  - {path: "/interfaces/interface[name=*]/ethernet/phy/state", optional: true}
rules:
  - under: /interfaces/interface[name=$port]
    leaves:
      # With a long sample interval the first value can be a false 0.
      state/counters/out-pkts: {counter: port.tx_packets, skip_first_zero: true}
      state/counters/carrier-down-transitions: port.link_downs
      state/counters/tx-wait: {counter: port.tx_wait_seconds, byte_times: true}
      state/counters/out-hoq-drops: {counter: port.head_of_queue_drops, part: timeout}
      state/counters/out-hoq-stall-drops: {counter: port.head_of_queue_drops, part: stall}
      state/counters/out-sll-drops: port.lifetime_drops
      state/counters/in-buffer-full: port.rx_buffer_full
      state/counters/in-buffer-almost-full: port.rx_buffer_almost_full
      ethernet/state/counters/in-fcs-errors: port.fcs_errors
      phy/state/symbol-errors: port.symbol_errors
      phy/ber/state/effective-ber: port.post_fec_ber
      phy/state/received-bits: port.phy_rx_bits
      phy/fec/state/corrected-bits: port.fec_corrected_bits
      phy/fec/state/rs-fec-uncorrectable-blocks: port.fec_uncorrectable_blocks
      # The model counts each bin apart; the manual can be read as cumulative. The audit tells which it was.
      phy/histograms/state/rs-num-corr-err[upper-boundary=$part]/count: {counter: port.fec_tail_blocks, part_min: 7, evidence: unverified}
      ethernet/phy/state/symbol-errors: port.symbol_errors
      ethernet/phy/state/effective-ber: port.post_fec_ber
      ethernet/phy/state/received-bits: port.phy_rx_bits
      ethernet/phy/state/corrected-bits: port.fec_corrected_bits
      ethernet/phy/state/rs-fec-uncorrectable-blocks: port.fec_uncorrectable_blocks
  - under: /interfaces/interface[name=$port]/phy/link-down-information/state
    leaves:
      reason-status-$item: {fact: link.down_reason, values: {no_link_down_indication: "", unknown_reason: ""}}
      reason-code-*: ignore
  - under: /qos/interfaces/interface[interface-id=$port]/packet-trimming/state/counters
    leaves:
      trimmed-unicast-pkts: port.trimmed_packets
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues/queue[name=$class]/state
    leaves:
      trimmed-unicast-pkts: queue.trimmed_packets
      no-buffer-uc-dropped-pkts: queue.tx_drops
      wred-dropped-pkts: {counter: queue.tx_drops, part: wred}
      shared-buffer/data/max-occupancy-since-last-sample: queue.buffer_peak_bytes
      instant-queue-len: {counter: queue.buffer_peak_bytes, fallback: 1}
  - under: /qos/interfaces/interface[interface-id=$port]/switch-priority[priority=$queue]/state
    leaves:
      counters/in-pause-pkts: queue.pause_rx_frames
      counters/out-pause-pkts: queue.pause_tx_frames
      counters/in-discards: queue.rx_drops
      # Microseconds by the manual, milliseconds by the model.
      in-pause-duration: {counter: queue.pause_rx_seconds, scale: 1e-6}
      out-pause-duration: {counter: queue.pause_tx_seconds, scale: 1e-6}
  - under: /qos/interfaces/interface[interface-id=$port]/state/switch-priority[priority=$queue]/counters
    leaves:
      in-pause-pkts: queue.pause_rx_frames
      out-pause-pkts: queue.pause_tx_frames
  - under: /qos/interfaces/interface[interface-id=$port]/input/priority-group[pg-id=$group]/state/counters
    leaves: &group
      in-octets: queue.rx_bytes
      in-pkts: queue.rx_packets
  - under: /qos/interfaces/interface[interface-id=$port]/priority-group[priority_group=$group]/state/counters
    leaves: *group
  - under: /qos/interfaces/interface[interface-id=$port]/input/headroom-buffer[buffer-type=primary]/priority-group[pg-id=$group]/state
    leaves:
      max-occupancy-since-last-sample: queue.headroom_peak_bytes
  - under: /system/adaptive-routing/state/counters
    leaves:
      # Despite its name, it rises with every packet that is routed adaptively.
      congestion-changes: port.adaptive_routed_packets
  # What Just Happened
  - under: /wjh/channels/channel[name=$part]/aggregate-events/event[event-id=$item]
    leaves:
      state/egress-interface: {event: port}
      state/ingress-interface: {event: port, fallback: 1}
      # A crossed threshold is no drop.
      state/reason-name: {event: drop_reason, values: {port tc congestion threshold crossed: "", packet latency threshold crossed: ""}}
      state/reason-id: {event: drop_reason, fallback: 1}
      state/count: {event: count}
      state/last-timestamp: {event: time, scale: 1e-9}
      state/aggregation-window-end: {event: window, scale: 1e-9}
      event-id: ignore
      state/*: ignore
      state/*/*: ignore
  - under: /wjh/channels/channel[name=$part]/l1-events/event[event-id=$item]
    leaves:
      state/ingress-interface: {event: port}
      state/port-down-reason: {event: down_reason}
      event-id: ignore
      state/*: ignore
  - under: /components
    leaves:
      component[name=$port]/transceiver/state/serial-number: module.serial
      component[name=$item]/state/firmware-version: system.firmware
