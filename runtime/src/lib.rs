//! Devices, memory, programs, events, queues and the scheduler.
