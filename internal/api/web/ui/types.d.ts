// The parts of the API's responses that the dashboard reads. docs/openapi.yaml describes them in full.

interface Window { uPlot: typeof import("uplot"); morphdom: typeof import("morphdom").default }

/** A signal's value: null is unknown, and "+Inf" is infinite. */
type Value = number | string | null;
type Labels = Record<string, string>;
type Params = Record<string, string>;
type Child = Node | string | number | false | null | undefined | Child[];

interface Phrase { text: string; tone: string }
interface Shown { state: Phrase; figures: Record<string, string>; caveat?: string }
interface Row { cluster?: string; cells: string[]; tone?: string }
interface Table { title: string; headings: string[]; rows: Row[]; if_empty: string; note?: string }
interface Pager { page: number; is_last: boolean; position: string }

interface Series { from: string; step_seconds: number; lag: Value[]; produce_rate: Value[]; consume_rate: Value[] }
interface Group {
  cluster: string; group: string; status: string; severity: string | null; cause: string; origin?: string; claimed_by?: string[]; unreadable?: number;
  labels: Labels; signals: Record<string, Value>; shown: Shown;
}
interface Member { id: string; client_id: string; host: string; partitions: number; shown: Shown }
interface Partition { topic: string; partition: number; offset: number | null; member: string | null; signals: Record<string, Value>; shown: Shown }
interface GroupDetail extends Group { members: Member[]; partitions: Partition[]; normal: Envelope[] }
interface Envelope { topic: string; description: string; basis: string }
interface Link { origin: string; related: string[]; evidence: string; advice: string }
interface OverviewRow extends Group { series: Series; found?: string; hosts?: string; silenced?: boolean; acknowledged?: Acknowledgement }
interface Present { is_whole: boolean; state: Phrase | null; verdict: string; storms: (IncidentRow & { firing: number })[]; troubles: Trouble[]; others: string }
interface Overview extends Pager {
  matched: number; statuses: Record<string, number>; held: number; owners: string[]; total: Series; groups: OverviewRow[]; present: Present; missing?: string[];
}
interface Mark { rule: string; severity: string; from: string; to: string | null }
interface Marks { alerts?: Mark[]; rebalances?: string[]; onset?: string }
interface GroupHistory {
  series: Series; rebalances: string[]; alerts: Mark[]; description: string; names_worst: boolean;
  trends: { topic: string; partition: number; lag: Value[] }[];
}
interface Part { depth: number; text: string; value: string }
interface Verdict { rule: string; subject: string; state: string; expr: Part[]; clear: Part[]; shown: Phrase; routing: string }
interface Explanation { answer: string; description: string; next_step: string; rules: Verdict[]; growth_table?: Table; link: Link | null }
interface GroupNow { group: GroupDetail; history: GroupHistory; explained: Explanation }
interface Alert { fingerprint: string; state: string; held: boolean; silenced_by: string[]; labels: Labels; annotations: Labels; shown: Phrase }
interface Receipt { receiver: string; state: string; at?: string; why: string }
interface SentAlert extends Alert { receipts: Receipt[] }
interface Trouble { cluster: string; key: string; title: string; since: string; matchers: string[]; alerts: SentAlert[]; more_alerts: number; incident: IncidentSummary | null }
interface Troubles { troubles: Trouble[]; in_storm: Record<string, number> }
interface Acknowledgement { at: string; author: string }
interface IncidentSummary {
  id: string; cluster: string; group: string; topic?: string; onset_at: string; opened_at: string; closed_at: string | null; resolution?: string;
  severity: string; summary: string; cause: string; origin?: string; pages: number; acknowledged: Acknowledgement | null;
  storm?: string; groups?: number; related?: string[]; related_truncated?: boolean; advice?: string; waits?: { topic: string }[];
}
interface IncidentRow extends IncidentSummary { shown: { title: string; state: Phrase; lasted: string; parts?: string } }
interface IncidentPage extends Pager { rows: IncidentRow[]; older?: string; missing?: string[] }
interface Acceptance { id: string; incident: string; author: string; reason: string; at: string; state: string; description: string }
interface Acceptances { acceptances: Acceptance[]; missing?: string[] }
interface TimelineEntry { at: string; kind: string; text: string; error?: string }
interface Incident extends IncidentRow { timeline: TimelineEntry[]; series: Series | null; missing?: string[] }
interface Incidents { incidents: IncidentSummary[] }
interface Report { from: string; to: string; incidents: number; tables: Table[]; missing?: string[] }
interface Reach { alert_count: number; group_count: number; logs: { count: number }; says: Phrase[] }
interface Delivery { at: string; done_at?: string; receiver: string; cluster: string; group: string; reason: string; severity: string; summary: string; error: string }
interface Receiver { name: string; state: string; state_text: string; sent: number; retried: number; rejected: number; waiting: number; failing_since?: string; last_error: string }
interface Receivers { receivers: Receiver[]; deliveries: Delivery[]; unsent: Delivery[]; missing?: string[] }
interface Silence { id: string; matchers: string[]; starts_at: string; ends_at: string; until_caught_up: boolean; author: string; reason: string }
interface Rule { name: string; team?: string; scope: string; severity: string; expr: string; file: string; subjects: number; pending: number; firing: number; shown: Phrase }
interface Reload { at: string; problems: Problem[] }
interface Problem { file: string; line: number; column: number; message: string; warning: boolean }
interface Team { name: string; ok: boolean; in_force: boolean; problems: Problem[]; receivers: string[]; groups: number }
interface Strays { count: number; groups: { cluster: string; group: string; claimed_by?: string[]; owner?: string }[] }
interface Teams { teams: Team[]; unowned: Strays; contested: Strays; missing?: string[] }
interface User { name: string; teams: string[]; admin: boolean }
interface Trial { true: number; false: number; unknown: number; matches: { cluster: string; group: string; subject: string; signals: Part[] }[]; missing?: string[] }
interface Status {
  version: string; recording: boolean; reload: Reload; notices: (Phrase & { page?: string })[]; user?: User; fixed_author?: string; longest_silence_seconds?: number;
  replicas: { url: string; groups: number; shards: number; error: string }[];
  clusters: { cluster: string; shown: Phrase; reason?: string; groups: number; shards: Record<string, number> }[];
}

/** A page is built once for each address. For each refresh, load fetches what it shows, and gives the function that draws that. */
interface Page { title: string; nodes: Child[]; load(status: Status): Promise<() => void>; leave?(): void }
