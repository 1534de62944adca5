#pragma once

namespace rowgemm {

/// From now on SIGINT, SIGTERM, SIGHUP, SIGUSR1 and SIGXCPU ask for an orderly stop.
void catch_stop_signals();

/// Has `handler` run on the calling thread whenever SIGCONT comes. `catch_stop_signals` keeps that
/// signal from all other threads, because one that sleeps gets a core much sooner than one that
/// works.
void receive_sigcont(void (*handler)(int));

/// The signal that has asked for a stop, or 0.
int stop_signal();

/// Acts as if `signal` had come, because it came to another rank.
void request_stop(int signal);

bool stop_requested();

/// Throws an `incomplete` Error that names the signal, if one has come.
void throw_if_stopped();

}  // namespace rowgemm
