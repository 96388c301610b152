"""Registers the extensions that this app brings."""

import scheduler.jobs.processor
import scheduler.jobs.runnable
import scheduler.listeners.brokers.kafka
import scheduler.listeners.brokers.redis
import scheduler.listeners.brokers.sqs
import scheduler.listeners.dispatch
import scheduler.routes.handlers
