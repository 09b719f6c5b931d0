name: juniper
description: Juniper Junos and Junos Evolved
sources: [gnmi]
extends: openconfig
detect:
  models: [juniper, junos]
  paths: [/junos, /interfaces/interface/optics, /cos/interfaces, /interfaces/interface/ethernet/state/counters/jnx_pfc_statistics]
min_interval: 2s
ignore_ports: '(ae|bme|em|fxp|irb|jsrv|lo|vme|vtep)\d*|re\d:mgmt.*|dsc|esi|gre|ipip|lsi|mtun|pim[de]|tap|(pfe|pfh|gr)-.*'
subscriptions:
  - {path: "/interfaces/interface/state"}
  - {path: "/interfaces/interface/ethernet/state"}
  - {path: /junos/system/linecard/qmon-sw}
  - {path: /qos/interfaces/interface/output/queues, optional: true}
  - {path: /state/interfaces/interface, optional: true}
  - {path: /junos/system/linecard/optics, interval: 60s, optional: true}
  - {path: "/lldp/interfaces/interface[name=*]/neighbors", interval: 30s, optional: true}
  - {path: "/system/state", interval: 30s, optional: true}
  - path: "/network-instances/network-instance[name=*]/protocols/protocol[identifier=*][name=*]/bgp/neighbors/neighbor[neighbor-address=*]/state/session-state"
    interval: 10s
    optional: true
rules:
  # Junos leaves the name off a list's element.
  - under: /junos/system/linecard/qmon-sw/*[name=$port]/egress/*[queue-number=$class]
    evidence: capture
    leaves:
      bytes: queue.tx_bytes
      packets: queue.tx_packets
      tail-drop-packets: queue.tx_drops
      red-drop-packets-color-$part: queue.tx_drops
      peak-buffer-occupancy-bytes: queue.buffer_peak_bytes
  - under: /cos/interfaces/interface[name=$port]/queues/queue[queue=$class]
    evidence: unverified
    leaves:
      txPkts: queue.tx_packets
      tailDropPkts: queue.tx_drops
      ecnMarkedPkts: queue.ecn_marked
      peakBufferOccupancy: queue.buffer_peak_bytes
  - under: /qos/interfaces/interface[interface-id=$port]/output/queues/queue[name=$class]/state
    leaves:
      transmit-octets: {counter: queue.tx_bytes, fallback: 1}
      transmit-pkts: {counter: queue.tx_packets, fallback: 1}
      dropped-pkts: {counter: queue.tx_drops, fallback: 1}
  - under: /interfaces/interface[name=$port]/ethernet/state/counters/jnx_pfc_statistics[priority=$queue]
    leaves:
      in_mac_pause_frames: queue.pause_rx_frames
      out_mac_pause_frames: queue.pause_tx_frames
  - under: /state/interfaces/interface[name=$port]/ethernet/counters
    leaves:
      fec_corrected_words: port.fec_corrected_blocks
      fec_uncorrectable_words: port.fec_uncorrectable_blocks
  - under: /interfaces/interface[name=$port]/optics
    evidence: capture
    leaves:
      module_temp: optic.temperature_celsius
      lanediags/lane[lane_number=$lane]/lane_laser_receiver_power_dbm: optic.rx_power_dbm
      lanediags/lane[lane_number=$lane]/lane_laser_output_power_dbm: optic.tx_power_dbm
      lanediags/lane[lane_number=$lane]/lane_laser_bias_current: optic.bias_ma
      laser_rx_power_low_alarm_threshold_dbm: {fact: module.low_alarm, item: rx_power_dbm, format: dbm}
      laser_rx_power_low_warning_threshold_dbm: {fact: module.low_warning, item: rx_power_dbm, format: dbm}
      laser_rx_power_high_warning_threshold_dbm: {fact: module.high_warning, item: rx_power_dbm, format: dbm}
      laser_rx_power_high_alarm_threshold_dbm: {fact: module.high_alarm, item: rx_power_dbm, format: dbm}
      laser_output_power_low_alarm_threshold_dbm: {fact: module.low_alarm, item: tx_power_dbm, format: dbm}
      laser_output_power_low_warning_threshold_dbm: {fact: module.low_warning, item: tx_power_dbm, format: dbm}
      laser_output_power_high_warning_threshold_dbm: {fact: module.high_warning, item: tx_power_dbm, format: dbm}
      laser_output_power_high_alarm_threshold_dbm: {fact: module.high_alarm, item: tx_power_dbm, format: dbm}
      laser_bias_current_low_alarm_threshold: {fact: module.low_alarm, item: bias_ma, format: number}
      laser_bias_current_low_warning_threshold: {fact: module.low_warning, item: bias_ma, format: number}
      laser_bias_current_high_warning_threshold: {fact: module.high_warning, item: bias_ma, format: number}
      laser_bias_current_high_alarm_threshold: {fact: module.high_alarm, item: bias_ma, format: number}
      module_temp_low_alarm_threshold: {fact: module.low_alarm, item: temperature_celsius, format: number}
      module_temp_low_warning_threshold: {fact: module.low_warning, item: temperature_celsius, format: number}
      module_temp_high_warning_threshold: {fact: module.high_warning, item: temperature_celsius, format: number}
      module_temp_high_alarm_threshold: {fact: module.high_alarm, item: temperature_celsius, format: number}
