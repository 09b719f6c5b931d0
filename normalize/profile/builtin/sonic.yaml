name: sonic
description: SONiC, from its Redis databases over gNMI
sources: [gnmi]
detect:
  models: [sonic]
  paths: [/COUNTERS, /RATES, /PERIODIC_WATERMARKS, /PORT_TABLE, /LLDP_ENTRY_TABLE, /BUFFER_*_TABLE, /COUNTERS_*_NAME_MAP, /TRANSCEIVER_*]
encoding: json_ietf
# Counters come under each port's alias, so PORT_TABLE, which names the aliases, is set up first.
serial: true
min_interval: 1s
subscriptions:
  - {target: APPL_DB, path: /PORT_TABLE}
  - {target: APPL_DB, path: /LLDP_ENTRY_TABLE, interval: 30s, optional: true}
  - {target: APPL_DB, path: /BUFFER_PG_TABLE, interval: 60s, optional: true}
  - {target: APPL_DB, path: /BUFFER_PROFILE_TABLE, interval: 60s, optional: true}
  # Streaming COUNTERS_DB would open a Redis pattern subscription for every port, queue and group,
  # which slows each write on the switch, and would never refresh RATES or the watermarks.
  - {target: COUNTERS_DB, path: /COUNTERS/Ethernet*, poll: true}
  # Each poll reads every queue, which by default changes every 10 s. This has the watchdog's counters too.
  - {target: COUNTERS_DB, path: /COUNTERS/Ethernet*/Queues, poll: true, interval: 5s}
  - {target: COUNTERS_DB, path: /RATES/Ethernet*, poll: true, interval: 5s, optional: true}
  - {target: COUNTERS_DB, path: /PERIODIC_WATERMARKS/Ethernet*/PriorityGroups, poll: true, interval: 30s, optional: true}
  - {target: STATE_DB, path: /NEIGH_STATE_TABLE, interval: 10s, optional: true}
  - {target: STATE_DB, path: /TRANSCEIVER_DOM_SENSOR, interval: 60s, optional: true}
  - {target: STATE_DB, path: /TRANSCEIVER_DOM_THRESHOLD, interval: 60s, optional: true}
  - {target: STATE_DB, path: /TRANSCEIVER_INFO, interval: 60s, optional: true}
rules:
  - under: /COUNTERS/Ethernet*/$port
    evidence: capture
    refresh: 1s
    leaves: &port
      SAI_PORT_STAT_IF_IN_OCTETS: port.rx_bytes
      SAI_PORT_STAT_IF_OUT_OCTETS: port.tx_bytes
      SAI_PORT_STAT_IF_IN_UCAST_PKTS: port.rx_packets
      SAI_PORT_STAT_IF_OUT_UCAST_PKTS: port.tx_packets
      SAI_PORT_STAT_IF_IN_NON_UCAST_PKTS: {counter: port.rx_packets, part: other}
      SAI_PORT_STAT_IF_OUT_NON_UCAST_PKTS: {counter: port.tx_packets, part: other}
      SAI_PORT_STAT_IF_IN_DISCARDS: port.rx_discards
      SAI_PORT_STAT_IF_OUT_DISCARDS: port.tx_discards
      SAI_PORT_STAT_IF_IN_ERRORS: port.rx_errors
      SAI_PORT_STAT_IF_OUT_ERRORS: port.tx_errors
      SAI_PORT_STAT_DOT3_STATS_FCS_ERRORS: {counter: port.fcs_errors, evidence: document}
      SAI_PORT_STAT_ETHER_RX_OVERSIZE_PKTS: port.oversize_packets
      SAI_PORT_STAT_PAUSE_RX_PKTS: port.link_pause_rx_frames
      SAI_PORT_STAT_PAUSE_TX_PKTS: port.link_pause_tx_frames
      SAI_PORT_STAT_PFC_${queue}_RX_PKTS: queue.pause_rx_frames
      SAI_PORT_STAT_PFC_${queue}_TX_PKTS: queue.pause_tx_frames
      SAI_PORT_STAT_PFC_${queue}_RX_PAUSE_DURATION_US: {counter: queue.pause_rx_seconds, scale: 1e-6, evidence: document}
      # Marvell, Clounix, Barefoot and Nephos. SONiC's watchdog takes it for microseconds.
      SAI_PORT_STAT_PFC_${queue}_RX_PAUSE_DURATION: {counter: queue.pause_rx_seconds, scale: 1e-6, fallback: 1, evidence: unverified}
      EST_PORT_STAT_PFC_${queue}_RX_PAUSE_DURATION_US: {counter: queue.pause_rx_seconds, scale: 1e-6, fallback: 2, evidence: document}
      SAI_PORT_STAT_TRIM_PACKETS: {counter: port.trimmed_packets, evidence: document}
      SAI_PORT_STAT_DROPPED_TRIM_PACKETS: {counter: port.trimmed_drops, evidence: document}
      SAI_PORT_STAT_TX_TRIM_PACKETS: ignore # the difference of those two
      SAI_PORT_STAT_IF_IN_FEC_CORRECTED_BITS: port.fec_corrected_bits
      SAI_PORT_STAT_IF_IN_FEC_CORRECTABLE_FRAMES: port.fec_corrected_blocks
      SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES: port.fec_uncorrectable_blocks
      SAI_PORT_STAT_IF_IN_FEC_CODEWORD_ERRORS_S$part: {counter: port.fec_tail_blocks, part_min: 7}
      "*_last": ignore
  - under: /COUNTERS/$port
    evidence: capture
    refresh: 1s
    leaves: *port
  # One field of every port.
  - under: /COUNTERS/Ethernet*/*_PORT_STAT_*/$port
    refresh: 1s
    leaves: *port
  - under: /COUNTERS/*/*/$port:$class
    evidence: capture
    refresh: 10s
    leaves:
      SAI_QUEUE_STAT_BYTES: queue.tx_bytes
      SAI_QUEUE_STAT_PACKETS: queue.tx_packets
      SAI_QUEUE_STAT_DROPPED_PACKETS: queue.tx_drops
      SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS: {counter: queue.ecn_marked, evidence: document}
      SAI_QUEUE_STAT_TRIM_PACKETS: {counter: queue.trimmed_packets, evidence: document}
      SAI_QUEUE_STAT_DROPPED_TRIM_PACKETS: {counter: queue.trimmed_drops, evidence: document}
      SAI_QUEUE_STAT_TX_TRIM_PACKETS: ignore
      # A watermark stands for 60 seconds, and must count once.
      SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES: {counter: queue.buffer_peak_bytes, sticky: true}
      "*_last": ignore
  - under: /COUNTERS/*/*
    evidence: capture
    leaves:
      $port:$class/PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED: queue.watchdog_events
      $port:$class/PFC_WD_QUEUE_STATS_DEADLOCK_RESTORED: queue.watchdog_recoveries
      $port:$class/PFC_WD_STATUS: {counter: queue.watchdog_active, values: {stormed: "1", operational: "0"}}
      $port:$class/PFC_WD_QUEUE_STATS_TX_DROPPED_PACKETS: {counter: queue.watchdog_drops, part: tx, evidence: document}
      $port:$class/PFC_WD_QUEUE_STATS_RX_DROPPED_PACKETS: {counter: queue.watchdog_drops, part: rx, evidence: document}
      $port:$class/PFC_WD_*_LAST: ignore
      $port:$class:periodic/SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES: {counter: queue.buffer_peak_bytes, sticky: true, fallback: 1}
  - under: /PERIODIC_WATERMARKS/*/PriorityGroups/$port:$group
    evidence: capture
    leaves:
      SAI_INGRESS_PRIORITY_GROUP_STAT_XOFF_ROOM_WATERMARK_BYTES: {counter: queue.headroom_peak_bytes, sticky: true}
  - under: /RATES/Ethernet*/$port
    evidence: capture
    leaves: &rates
      FEC_PRE_BER: port.pre_fec_ber
      FEC_POST_BER: port.post_fec_ber
      FEC_PRE_BER_MAX: {counter: port.pre_fec_ber_peak, sticky: true, evidence: document}
      FEC_MAX_T: {counter: port.fec_most_symbols, values: {"-1": ""}, evidence: document}
      FEC_FLR: {counter: port.frame_loss_ratio, evidence: document}
      FEC_FLR_PREDICTED: {counter: port.predicted_frame_loss_ratio, evidence: document}
      "*_last": ignore
  - under: /RATES/$port
    evidence: capture
    leaves: *rates
  - under: /RATES/Ethernet*/*/$port
    leaves: *rates
  - under: /
    evidence: capture
    leaves:
      COUNTERS_PORT_NAME_MAP/$port: {fact: link.alias, item: oid}
      COUNTERS_QUEUE_NAME_MAP/$port:$item: {fact: link.alias, item: queue $item}
  - under: /PORT_TABLE/$port
    evidence: capture
    leaves:
      alias: link.alias
      oper_status: port.up
      admin_status: link.admin
      speed: {counter: port.speed_bps, scale: 1e6}
      mtu: link.mtu
      fec: {fact: link.fec, values: {fc: baser, none: "off"}}
      flap_count: {counter: port.link_downs, transitions: true}
  - under: /
    leaves:
      BUFFER_PG_TABLE/$port:$item/profile: qos.buffer_profile
      # In SONiC's profiles, xoff is the room that is left when the pause is sent.
      BUFFER_PROFILE_TABLE/$item/xoff: {fact: qos.headroom_bytes, format: number}
  - under: /LLDP_ENTRY_TABLE/$port
    leaves:
      lldp_rem_sys_name: lldp.system
      lldp_rem_port_id: lldp.port
      lldp_rem_chassis_id: {fact: lldp.chassis, evidence: unverified}
  - under: /NEIGH_STATE_TABLE/$item
    leaves:
      state:
        fact: routing.bgp_state
        values: {established: established, idle: idle, connect: connect, active: active, opensent: opensent, openconfirm: openconfirm}
  - under: /TRANSCEIVER_DOM_SENSOR/$port
    leaves:
      temperature: optic.temperature_celsius
      voltage: optic.voltage_volts
      rx${lane}power: optic.rx_power_dbm
      tx${lane}power: optic.tx_power_dbm
      tx${lane}bias: optic.bias_ma
  - under: /TRANSCEIVER_INFO/$port
    leaves:
      serial: module.serial
      manufacturer: module.vendor
      model: module.part
  - under: /TRANSCEIVER_DOM_THRESHOLD/$port
    leaves:
      rxpowerlowalarm: {fact: module.low_alarm, item: rx_power_dbm, format: dbm}
      rxpowerlowwarning: {fact: module.low_warning, item: rx_power_dbm, format: dbm}
      rxpowerhighwarning: {fact: module.high_warning, item: rx_power_dbm, format: dbm}
      rxpowerhighalarm: {fact: module.high_alarm, item: rx_power_dbm, format: dbm}
      txpowerlowalarm: {fact: module.low_alarm, item: tx_power_dbm, format: dbm}
      txpowerlowwarning: {fact: module.low_warning, item: tx_power_dbm, format: dbm}
      txpowerhighwarning: {fact: module.high_warning, item: tx_power_dbm, format: dbm}
      txpowerhighalarm: {fact: module.high_alarm, item: tx_power_dbm, format: dbm}
      txbiaslowalarm: {fact: module.low_alarm, item: bias_ma, format: number}
      txbiaslowwarning: {fact: module.low_warning, item: bias_ma, format: number}
      txbiashighwarning: {fact: module.high_warning, item: bias_ma, format: number}
      txbiashighalarm: {fact: module.high_alarm, item: bias_ma, format: number}
      vcclowalarm: {fact: module.low_alarm, item: voltage_volts, format: number}
      vcclowwarning: {fact: module.low_warning, item: voltage_volts, format: number}
      vcchighwarning: {fact: module.high_warning, item: voltage_volts, format: number}
      vcchighalarm: {fact: module.high_alarm, item: voltage_volts, format: number}
      templowalarm: {fact: module.low_alarm, item: temperature_celsius, format: number}
      templowwarning: {fact: module.low_warning, item: temperature_celsius, format: number}
      temphighwarning: {fact: module.high_warning, item: temperature_celsius, format: number}
      temphighalarm: {fact: module.high_alarm, item: temperature_celsius, format: number}
