// Package notifiers decides which receiver is notified of which alerts, and delivers the messages.
//
// Alerts are grouped into incidents. An incident is what one receiver knows about one consumer group, from the
// first alert that fires until the last one resolves. Each [Message] carries the whole state of one incident.
//
// An alert passes through three stages:
//
//  1. A [Policy] takes the engine's transitions, applies routes, silences and mute windows, and returns the
//     messages that are due. It does no I/O and reads no clock, so a replay gives the same messages as a live run.
//  2. An [Outbox] queues the messages of one receiver, and retries them.
//  3. A [Notifier] formats a message for one service, such as Slack or PagerDuty, and makes one attempt to send it.
//
// To survive a crash, the caller saves the messages together with [Policy.TakeRecords] before it passes them to
// [Outbox.Send]. The outbox then reports to a [Journal] which of them no longer need to be kept.
package notifiers
