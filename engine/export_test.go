package engine

// Workers counts the goroutines that have judged groups.
func (e *Engine) Workers() int { return len(e.workers) }
