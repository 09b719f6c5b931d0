# A path is /otlp/METRIC with the point's attributes as keys. Under an _info metric each attribute
# is a leaf. The switch sends most counters as gauges, so only the name says what a metric is.
name: otlp
description: NVIDIA Cumulus Linux, exporting OTLP
sources: [otlp]
detect:
  paths: [/otlp]
only_ports: 'swp\d+(s\d+)?'
queues:
  groups: {1: 3, 2: 3, 4: 3, 5: 3, 6: 3, 7: 3} # as in the cumulus profile
rules:
  - under: /otlp
    leaves:
      nvswitch_interface_oper_state[interface=$port]: {counter: port.up, values: {"1": "1", "*": "0"}}
      nvswitch_interface_oper_aggregate_speed[interface=$port]: port.speed_bps
      nvswitch_interface_mtu_bytes[interface=$port]: link.mtu
      nvswitch_interface_carrier_down_changes_total[interface=$port]: port.link_downs
      nvswitch_interface_carrier_changes_total[interface=$port]: {counter: port.link_downs, transitions: true, fallback: 1}
      nvswitch_interface_ether_stats_octets[interface=$port]: port.rx_bytes
      nvswitch_interface_if_in_octets[interface=$port]: {counter: port.rx_bytes, fallback: 1}
      nvswitch_interface_if_out_octets[interface=$port]: port.tx_bytes
      nvswitch_interface_if_in_${part}cast_pkts[interface=$port]: port.rx_packets
      nvswitch_interface_if_out_${part}cast_pkts[interface=$port]: port.tx_packets
      nvswitch_interface_if_in_discards[interface=$port]: port.rx_discards
      nvswitch_interface_if_out_discards[interface=$port]: port.tx_discards
      nvswitch_interface_if_in_errors[interface=$port]: port.rx_errors
      nvswitch_interface_if_out_errors[interface=$port]: port.tx_errors
      nvswitch_interface_dot3_stats_fcs_errors[interface=$port]: port.fcs_errors
      nvswitch_interface_ether_stats_oversize_pkts[interface=$port]: port.oversize_packets
      nvswitch_interface_dot3_in_pause_frames[interface=$port]: port.link_pause_rx_frames
      nvswitch_interface_dot3_out_pause_frames[interface=$port]: port.link_pause_tx_frames
      nvswitch_interface_tx_wait[interface=$port]: {counter: port.tx_wait_seconds, scale: 1e-9}
      nvswitch_interface_discards_egress_hoq[interface=$port]: {counter: port.head_of_queue_drops, part: timeout}
      nvswitch_interface_discards_egress_hoq_stall[interface=$port]: {counter: port.head_of_queue_drops, part: stall}
      nvswitch_interface_discards_egress_sll[interface=$port]: port.lifetime_drops
      nvswitch_interface_rx_buffer_full[interface=$port]: port.rx_buffer_full
      nvswitch_interface_rx_buffer_almost_full[interface=$port]: port.rx_buffer_almost_full
      nvswitch_interface_trimmed_unicast_pkts[interface=$port]: port.trimmed_packets
      nvswitch_interface_trimmed_drop_unicast_pkts[interface=$port]: port.trimmed_drops
      # Despite its name, it rises with every packet that is routed adaptively.
      nvswitch_ar_congestion_changes: port.adaptive_routed_packets

      nvswitch_interface_phy_stats_phy_received_bits[interface=$port]: port.phy_rx_bits
      nvswitch_interface_phy_stats_phy_corrected_bits[interface=$port]: port.fec_corrected_bits
      nvswitch_interface_phy_stats_phy_effective_errors[interface=$port]: {counter: port.fec_uncorrectable_blocks, evidence: unverified}
      nvswitch_interface_phy_stats_raw_ber[interface=$port][lane=$part]: port.pre_fec_ber
      nvswitch_interface_phy_stats_raw_ber[interface=$port]: port.pre_fec_ber
      nvswitch_interface_phy_stats_effective_ber[interface=$port]: port.post_fec_ber
      nvswitch_interface_phy_stats_phy_symbol_errors[interface=$port]: port.symbol_errors
      # The firmware's opcodes, in the words that gNMI and NVUE give them. Rarer ones stay numbers.
      nvswitch_interface_phy_stats_link_down_reason_code_$item[interface=$port]:
        fact: link.down_reason
        values:
          "0": ""
          "1": ""
          "2": HI_BER
          "3": BLOCK_LOCK_LOSS
          "4": ALIGNMENT_LOSS
          "5": FEC_SYNC_LOSS
          "6": PLL_LOCK_LOSS
          "7": FIFO_OVERFLOW
          "15": DOWN_BY_OUTBAND_COMMAND_WITH_HEALTHY_LINK
          "16": DOWN_BY_OUTBAND_COMMAND_FOR_LINK_WITH_HI_BER
          "20": RECEIVED_REMOTE_FAULT
          "22": DOWN_BY_MANAGEMENT_COMMAND
          "23": CABLE_WAS_UNPLUGGED
          "24": CABLE_ACCESS_ISSUE
          "25": CABLE_THERMAL_SHUTDOWN
          "26": CURRENT_ISSUE
          "27": POWER_BUDGET
          "32": PEER_SIDE_DOWN_TO_SLEEP_STATE
          "33": PEER_SIDE_DOWN_TO_DISABLE_STATE
          "35": PEER_SIDE_DOWN_DUE_TO_THERMAL_EVENT
          "37": PEER_SIDE_DOWN_DUE_TO_RESET_EVENT
          "47": HI_SER
          "50": RECEIVED_LOCAL_FAULT

      nvswitch_interface_tc_tx_octet[interface=$port][tc=$class]: queue.tx_bytes
      nvswitch_interface_tc_tx_frames[interface=$port][tc=$class]: queue.tx_packets
      nvswitch_interface_tc_tx_ecn_marked_tc[interface=$port][tc=$class]: queue.ecn_marked
      nvswitch_interface_tc_tx_no_buffer_discard_uc[interface=$port][tc=$class]: {counter: queue.tx_drops, part: buffer}
      nvswitch_interface_tc_tx_wred_discard[interface=$port][tc=$class]: {counter: queue.tx_drops, part: wred}
      nvswitch_interface_tc_trimmed_unicast_pkts[interface=$port][tc=$class]: queue.trimmed_packets
      nvswitch_interface_tc_trimmed_drop_unicast_pkts[interface=$port][tc=$class]: queue.trimmed_drops
      # NVIDIA's documents have both spellings.
      nvswitch_interface_pg_rx_octet[interface=$port][pg=$group]: queue.rx_bytes
      nvswitch_interface_pg_rx_octets[interface=$port][pg=$group]: queue.rx_bytes
      nvswitch_interface_pg_rx_frames[interface=$port][pg=$group]: queue.rx_packets
      nvswitch_interface_sp_rx_discard[interface=$port][sp=$queue]: queue.rx_drops
      nvswitch_interface_sp_rx_pause[interface=$port][sp=$queue]: queue.pause_rx_frames
      nvswitch_interface_sp_tx_pause[interface=$port][sp=$queue]: queue.pause_tx_frames
      # No document states the unit. Microseconds is that of the same counter over gNMI.
      nvswitch_interface_sp_rx_pause_duration[interface=$port][sp=$queue]: {counter: queue.pause_rx_seconds, scale: 1e-6, evidence: unverified}
      nvswitch_interface_sp_tx_pause_duration[interface=$port][sp=$queue]: {counter: queue.pause_tx_seconds, scale: 1e-6, evidence: unverified}

      node_*: ignore

  - under: /otlp/nvswitch_lldp_neighbor_info[interface=$port][system_name=$item]
    leaves: &neighbour
      system_name: lldp.system
      chassis_id: lldp.chassis
      port_id: lldp.port
      port_id_type: lldp.port_type
      port_description: lldp.port_description
      "*": ignore
  # A neighbour without a name, such as a NIC that answers for its host.
  - under: /otlp/nvswitch_lldp_neighbor_info[interface=$port][chassis_id=$item]
    leaves: *neighbour
