name: srlinux
description: Nokia SR Linux, with its native models
sources: [gnmi]
detect:
  models: [srl_nokia]
  paths: [/interface/statistics, /interface/oper-state, /qos/interfaces/interface/pfc/statistics]
encoding: json_ietf
ignore_ports: '(lo|mgmt|system|irb|lag)\d+'
subscriptions:
  - {path: "/interface[name=*]/statistics"}
  - {path: "/interface[name=*]/oper-state"}
  - {path: "/qos/interfaces/interface[interface-id=*]/output/queues/queue[queue-name=*]/queue-statistics/aggregate-statistics"}
  - {path: "/qos/interfaces/interface[interface-id=*]/pfc/statistics", optional: true}
  - {path: "/interface[name=*]/ethernet/forward-error-correction/statistics", optional: true}
  - {path: "/interface[name=*]/ethernet/port-speed", interval: 10s}
  - {path: "/interface[name=*]/oper-down-reason", interval: 10s, optional: true}
  - {path: "/qos/interfaces/interface[interface-id=*]/pfc/pfc-queue[pfc-queue-name=*]", interval: 10s, optional: true}
  - {path: "/interface[name=*]/ethernet/flow-control", interval: 60s, optional: true}
  - {path: "/network-instance[name=*]/protocols/bgp/neighbor[peer-address=*]/session-state", interval: 10s, optional: true}
  - {path: "/system/lldp/interface[name=*]/neighbor[id=*]", interval: 30s, optional: true}
  - {path: "/interface[name=*]/transceiver", interval: 60s, optional: true}
rules:
  - under: /interface[name=$port]
    leaves:
      oper-state: port.up
      oper-down-reason: {fact: link.down_reason, item: local}
      ethernet/port-speed: port.speed_bps
      ethernet/flow-control/receive: {fact: link.pause, item: rx, values: &on {"true": "on", "false": "off"}}
      ethernet/flow-control/transmit: {fact: link.pause, item: tx, values: *on}
      statistics/in-octets: port.rx_bytes
      statistics/out-octets: port.tx_bytes
      statistics/in-packets: port.rx_packets
      statistics/out-packets: port.tx_packets
      statistics/in-discarded-packets: port.rx_discards
      statistics/out-discarded-packets: port.tx_discards
      statistics/in-error-packets: port.rx_errors
      statistics/out-error-packets: port.tx_errors
      statistics/in-fcs-error-packets: port.fcs_errors
      statistics/carrier-transitions: {counter: port.link_downs, transitions: true}
      ethernet/forward-error-correction/statistics/host-if-fec-router/pre-fec-ber/instant: port.pre_fec_ber
      ethernet/forward-error-correction/statistics/host-if-fec-router/frame-error-count: port.fec_uncorrectable_blocks
      transceiver/temperature/latest-value: optic.temperature_celsius
      transceiver/voltage/latest-value: optic.voltage_volts
  - under: /interface[name=$port]/transceiver/channel[index=$lane]
    leaves: &lane
      input-power/latest-value: optic.rx_power_dbm
      output-power/latest-value: optic.tx_power_dbm
      laser-bias-current/latest-value: optic.bias_ma
      input-power/low-alarm-threshold: {fact: module.low_alarm, item: rx_power_dbm, format: dbm}
      input-power/low-warning-threshold: {fact: module.low_warning, item: rx_power_dbm, format: dbm}
      input-power/high-warning-threshold: {fact: module.high_warning, item: rx_power_dbm, format: dbm}
      input-power/high-alarm-threshold: {fact: module.high_alarm, item: rx_power_dbm, format: dbm}
      output-power/low-alarm-threshold: {fact: module.low_alarm, item: tx_power_dbm, format: dbm}
      output-power/low-warning-threshold: {fact: module.low_warning, item: tx_power_dbm, format: dbm}
      output-power/high-warning-threshold: {fact: module.high_warning, item: tx_power_dbm, format: dbm}
      output-power/high-alarm-threshold: {fact: module.high_alarm, item: tx_power_dbm, format: dbm}
      laser-bias-current/low-alarm-threshold: {fact: module.low_alarm, item: bias_ma, format: number}
      laser-bias-current/low-warning-threshold: {fact: module.low_warning, item: bias_ma, format: number}
      laser-bias-current/high-warning-threshold: {fact: module.high_warning, item: bias_ma, format: number}
      laser-bias-current/high-alarm-threshold: {fact: module.high_alarm, item: bias_ma, format: number}
  - under: /interface[name=$port]/transceiver
    leaves: *lane
  # The operator names both: interface-id must be the port's name, and a queue's name unicast-N or queue-N.
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues/queue[queue-name=unicast-$class]/queue-statistics/aggregate-statistics
    leaves: &queue
      transmitted-octets: queue.tx_bytes
      transmitted-packets: queue.tx_packets
      dropped-packets: queue.tx_drops
      ecn-marked-packets: queue.ecn_marked
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues/queue[queue-name=queue-$class]/queue-statistics/aggregate-statistics
    leaves: *queue
  - under: /qos/interfaces/interface[interface-id=$port]/pfc/statistics/pfc-priority[index=$queue]
    leaves:
      pfc-pause-frames-received: queue.pause_rx_frames
      pfc-pause-frames-generated: queue.pause_tx_frames
      deadlock-recovery-occurrences: queue.watchdog_events
  - under: /qos/interfaces/interface[interface-id=$port]/pfc
    leaves:
      # One count for all lossless queues.
      statistics/total-packet-pfc-discards: {counter: queue.rx_drops, queue: roce}
      # The operator names these too: pfc-N is taken for priority N.
      pfc-queue[pfc-queue-name=pfc-$queue]/peak-pfc-buffer-used: {counter: queue.rx_buffer_peak_bytes, sticky: true, evidence: unverified}
      pfc-queue[pfc-queue-name=$item]/pfc-on-threshold-bytes: {fact: qos.xoff_bytes, format: number}
      pfc-queue[pfc-queue-name=$item]/pfc-maximum-pfc-reserved-share: {fact: qos.headroom_bytes, format: number}
  - under: /system/lldp/interface[name=$port]/neighbor[id=$item]
    leaves:
      system-name: lldp.system
      chassis-id: lldp.chassis
      port-id: lldp.port
      port-id-type: {fact: lldp.port_type, values: {interface_name: ifname, mac_address: mac, "*": local}}
  - under: /network-instance/protocols/bgp/neighbor[peer-address=$item]
    leaves:
      session-state: routing.bgp_state
