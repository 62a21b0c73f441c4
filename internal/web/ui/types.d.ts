// The parts of the API's responses that the dashboard reads. docs/openapi.yaml describes them in full.

interface Window { uPlot: typeof import("uplot") }

/** A signal's value: null is unknown, and "+Inf" is infinite. */
type Value = number | string | null;
type Labels = Record<string, string>;
type Child = Node | string | number | false | null | undefined | Child[];

interface Series { from: string; step_seconds: number; lag: Value[]; produce_rate: Value[]; consume_rate: Value[] }
interface Group { cluster: string; group: string; status: string; severity: string | null; cause: string; origin?: string; labels: Labels; signals: Record<string, Value> }
interface Member { id: string; client_id: string; host: string }
interface Partition { topic: string; partition: number; status: string; offset: number | null; member: string | null; signals: Record<string, Value> }
interface GroupDetail extends Group { members: Member[]; partitions: Partition[]; normal?: Envelope[] }
interface Envelope { topic: string; description: string; basis: string }
interface GrowthLine { place: string; usual: number; added: number; dropped: number; growth: number }
interface Growth { usual_is_known: boolean; total: GrowthLine; partitions: GrowthLine[]; members: GrowthLine[]; hosts: GrowthLine[] }
interface Link { origin: string; related: string[]; evidence: string; advice: string }
interface Overview { matched: number; page_size: number; statuses: Record<string, number>; owners: string[]; total: Series; groups: (Group & { series: Series })[] }
interface Mark { rule: string; severity: string; from: string; to: string | null }
interface GroupHistory {
  series: Series; rebalances: string[]; alerts: Mark[]; description: string; next_step: string;
  trends: { topic: string; partition: number; lag: Value[] }[];
}
interface Part { depth: number; text: string; value: string }
interface Verdict {
  rule: string; subject: string; state: string; held: string; remaining: number | null; expr: Part[]; clear: Part[];
  silenced_by: string[]; goes_to: { receiver: string; route: number; muted: boolean }[];
}
interface Alert { fingerprint: string; state: string; held: boolean; silenced_by: string[]; labels: Labels; annotations: Labels; active_at: string }
interface Delivery { at: string; receiver: string; cluster: string; group: string; reason: string; severity: string; summary: string; error: string }
interface Receiver { name: string; sent: number; retried: number; rejected: number; waiting: number; failing_since?: string; last_error: string }
interface Silence { id: string; matchers: string[]; ends_at: string; until_caught_up: boolean; author: string; reason: string }
interface Rule { name: string; scope: string; severity: string; expr: string; file: string; subjects: number; pending: number; firing: number; health: string }
interface Reload { at: string; ok: boolean; problems: { file: string; line: number; column: number; message: string; warning: boolean }[] }
interface Trial { true: number; false: number; unknown: number; matches: { cluster: string; group: string; subject: string; signals: Part[] }[] }
interface Status {
  version: string; recording: boolean; store_error: string; history_error?: string; state_damage: string; reload: Reload;
  replicas: { url: string; groups: number; shards: number; error: string }[];
  clusters: { cluster: string; ready: boolean; blind: boolean; loaded: number; groups: number; shards: Record<string, number> }[];
}

/** A page is built once for each address, and then refreshed. */
interface Page { title: string; nodes: Child[]; refresh(status: Status): Promise<void>; leave?(): void }
