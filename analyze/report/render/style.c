#include "analyze/report/render/style.h"

static const char COLOURS[] =
    ":root{color-scheme:light dark;--paper:#fff;--ink:#1c2128;--quiet:#59636e;--rule:#d8dee4;"
    "--wash:#f3f5f7;--band:#e9edf1;--good:#116329;--bad:#b3261e;--caution:#825200;"
    "--s0:#59636e;--s1:#0b63c5;--s2:#c2560a;--s3:#0a7d6c;--s4:#9a3fb5;--s5:#8a6d00}\n"
    "@media screen and (prefers-color-scheme:dark){:root{--paper:#11151a;--ink:#e6edf3;"
    "--quiet:#9ba7b4;--rule:#333b45;--wash:#1a2028;--band:#242c36;--good:#5fd07a;--bad:#ff8a80;"
    "--caution:#e8b849;--s0:#9ba7b4;--s1:#6cb2ff;--s2:#ffa057;--s3:#46d1bb;--s4:#d79bf0;"
    "--s5:#dcc85a}}\n"
    ".plain{--tone:var(--ink)}.good{--tone:var(--good)}.bad{--tone:var(--bad)}"
    ".caution{--tone:var(--caution)}\n"
    ".s0{--tone:var(--s0)}.s1{--tone:var(--s1);--dashes:7 3}.s2{--tone:var(--s2);--dashes:2 3}"
    ".s3{--tone:var(--s3);--dashes:9 3 2 3}.s4{--tone:var(--s4);--dashes:14 4}"
    ".s5{--tone:var(--s5);--dashes:4 4}\n";

static const char SENTENCES[] =
    "body{margin:0;background:var(--paper);color:var(--ink);"
    "font:15px/1.45 system-ui,-apple-system,'Segoe UI','Liberation Sans',sans-serif}\n"
    "main{max-width:1220px;margin:0 auto;padding:14px 20px 48px}\n"
    "h1,h2,p,li,summary,figure{overflow-wrap:anywhere}\n"
    "h1{margin:0 0 8px;font-size:13px;font-weight:600;color:var(--quiet)}\n"
    "h2{margin:28px 0 8px;padding-top:14px;border-top:1px solid var(--rule);font-size:18px}\n"
    "h3{margin:24px 0 0;font-size:15px}\n"
    ".fold{margin-top:14px;padding-top:12px;border-top:1px solid var(--rule)}"
    ".fold[open]{margin:24px 0 28px}summary{cursor:pointer}\n"
    "summary h2{display:inline;margin:0;padding:0;border:0}\n"
    "p,ul{margin:8px 0}ul{padding-left:22px}li{margin:4px 0}\n"
    "pre{padding:8px 14px;background:var(--wash);white-space:pre-wrap;overflow-wrap:anywhere}\n"
    ".answer{margin:6px 0}.answer strong,td strong{color:var(--tone)}\n"
    ".leading{padding:8px 14px;border-left:4px solid var(--tone);background:var(--wash);"
    "font-size:16px}\n"
    ".warnings{margin:6px 0;padding:3px 14px;border-left:4px dotted var(--caution);font-size:14px}"
    ".warnings p{margin:2px 0}.warnings strong{color:var(--caution)}\n"
    ".note,footer,.legend{font-size:13px;color:var(--quiet)}.note{margin:5px 0}"
    "footer{margin-top:32px}\n";

static const char TABLES[] =
    ".scroll{overflow-x:auto;margin:20px 0 6px}"
    "h2+.scroll,h3+.scroll,summary+.scroll,.leading+.scroll,.warnings+.scroll,.legend+.scroll{"
    "margin-top:8px}\n"
    "table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:4px 9px;border-bottom:1px solid var(--rule);text-align:left}\n"
    "th:first-child,td:first-child{padding-left:0}\n"
    "th{font-size:13px;font-weight:600;color:var(--quiet);vertical-align:bottom}\n"
    ".number{text-align:right}td.number,td strong,.plotted td{white-space:nowrap}\n"
    "td.long{min-width:16em;white-space:normal;overflow-wrap:anywhere}\n"
    "td.code{min-width:16em;white-space:normal;font:12.5px/1.5 ui-monospace,'Liberation Mono',"
    "monospace;overflow-wrap:anywhere}\n"
    ".plotted{width:100%}.plotted th{white-space:nowrap}.plotted td{padding-block:0}"
    ".plotted .plot{width:100%;min-width:220px;padding:0 28px}\n"
    ".group td{border-top:2px solid var(--quiet);font-weight:600}\n";

static const char CHARTS[] =
    "svg{display:block;width:100%;overflow:visible}.shapes{position:absolute;width:0;height:0}\n"
    "text{fill:var(--quiet);font-size:12px;font-weight:400}.middle{text-anchor:middle}"
    ".end{text-anchor:end}\n"
    "figure{margin:0}.lines{margin-top:10px;padding-right:20px;font-size:12px}\n"
    ".legend{margin:4px 0}.legend span{display:inline-block;margin-right:18px}"
    ".legend svg{display:inline-block;width:30px;height:14px;margin-right:6px;"
    "vertical-align:-2px}\n"
    ".grid{stroke:var(--rule)}.zero{stroke:var(--quiet)}.band{fill:var(--band)}"
    ".connector{stroke:var(--ink)}\n"
    ".line{fill:none;stroke:var(--tone);stroke-width:1.4;stroke-dasharray:var(--dashes);"
    "stroke-linejoin:round;vector-effect:non-scaling-stroke}\n"
    ".interval{fill:none;stroke:var(--tone);stroke-width:2}\n"
    ".mark{fill:var(--tone);stroke:var(--tone)}.run{opacity:.55}.hollow{fill:var(--paper)}\n"
    ".span{fill:var(--tone)}.span.s0{opacity:.6}.bar{fill:var(--tone);fill-opacity:.75;stroke:var(-"
    "-tone)}"
    ".bar.s0{fill-opacity:.15}.bar.s2{fill:url(#hatch)}.bar.s3{fill:url(#dots)}\n";

/* On a phone, each row's chart goes on a line of its own, below the row's figures. */
static const char OTHER_MEDIA[] =
    "@media(max-width:760px){main{padding:10px 12px 32px}.minor{display:none}"
    ".leading{font-size:15px}table{font-size:13px}th,td{padding:4px 5px}"
    "td.long,td.code{min-width:11em}\n"
    ".plotted,.plotted thead,.plotted tbody{display:block}"
    ".plotted tr{display:flex;flex-wrap:wrap;align-items:end;"
    "border-bottom:1px solid var(--rule)}\n"
    ".plotted tr>*{flex:1 1 0;min-width:0;padding:4px 3px 0;border:0;overflow-wrap:anywhere}"
    ".plotted tr>:first-child{flex-grow:1.2}.plotted td,.plotted th,.plotted strong"
    "{white-space:normal}.plotted td.long{min-width:0}\n"
    ".plotted .group{border-top:2px solid var(--quiet)}.plotted .group td{border:0}"
    ".plotted tr>.plot{flex:0 0 100%;box-sizing:border-box;padding:0 26px}\n"
    ".secondary{display:none}.plotted td.secondary[data-title]{display:block;flex:none;order:1;"
    "padding:0 10px 3px 0;font-size:12px;font-weight:400}"
    ".secondary::before{content:attr(data-title) ' ';color:var(--quiet)}}\n"
    "@media print{body{font-size:12px}main{max-width:none;padding:0}table{font-size:11px}"
    ".scroll{overflow:visible}h2,h3{break-after:avoid}figure,tr,.answer{break-inside:avoid}}\n";

void sd_add_style_sheet(struct sd_text *out)
{
    sd_text_printf(out, "%s%s%s%s%s", COLOURS, SENTENCES, TABLES, CHARTS, OTHER_MEDIA);
}
